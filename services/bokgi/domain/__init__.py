"""Pure logic that the services share: values in, values out."""
