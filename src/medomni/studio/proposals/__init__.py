"""A clinician's idea for a task, from intake to sign-off."""
