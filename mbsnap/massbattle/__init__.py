"""All that is specific to the plugin: finding its records, its rules, and its summaries."""
