"""The lab's commands. `bidhall --help` imports these modules, so they import large libraries lazily."""
