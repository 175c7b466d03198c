"""Review forms, sign-off, status views and the audit."""
