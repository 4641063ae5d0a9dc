"""What several commands accept, and the requests that it makes."""
