"""What the environments need underneath. No model code lives here."""
