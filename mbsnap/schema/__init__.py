"""Types: their model, their JSON Schema form, and the headers that they come from."""
