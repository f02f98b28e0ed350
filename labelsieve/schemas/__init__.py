"""The shapes that cross a boundary: requests, responses, and what methods take and give."""
