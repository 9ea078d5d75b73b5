"""Long measurements of the audit itself, for REPORT.md. `make audit-results` runs them."""
