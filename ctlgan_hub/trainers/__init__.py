"""The training loops that the scripts, the command line and the app share."""
