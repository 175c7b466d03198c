"""The local web app behind `medomni studio view`."""
