"""What plugins and the core agree on: records, data, task rules, hooks and the registry."""
