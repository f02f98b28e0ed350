"""One module of routes per kind of page. They only read: the browser writes through the API."""
