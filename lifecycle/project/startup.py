import os

import django

from lifecycle.project.data_folder import DataFolder


def start_django(folder: DataFolder) -> None:
    """Through the environment, so that a child process finds the same store."""
    os.environ["LIMBO_DATA_DIR"] = str(folder.path)
    os.environ["DJANGO_SETTINGS_MODULE"] = "lifecycle.project.settings"
    django.setup()
