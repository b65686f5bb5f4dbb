// Suggests stocks as a name is typed.
