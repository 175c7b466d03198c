"""Tools that make tables and views of builds and runs."""
