"""Plain torch modules and their losses. Only `settings` can be imported without torch."""
