"""Private modules for each agent's file, so that two agents can each have their own `utils.py`.

An agent's file, and the modules in its directory, are imported as `bidhall.agent_modules.<id>.<name>`.
Importing this package installs the finder for such names, so they also resolve in a process that an agent
starts with `multiprocessing`.
"""

import sys

from bidhall.agent_modules.finder import AgentModuleFinder

sys.meta_path.insert(0, AgentModuleFinder())
