from tests.lab.conftest import working_directory, write_haggle_agent  # noqa: F401
from tests.lab.example_game import haggle_installed  # noqa: F401
