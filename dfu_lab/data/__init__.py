"""Reading photos, masks and tables; splitting, caching and sampling them."""
