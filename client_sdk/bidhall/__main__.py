"""The entry point of `python -m bidhall`, for systems where the `bidhall` command is not on the path."""

from bidhall.cli import main

if __name__ == "__main__":
    main(prog_name="bidhall")
