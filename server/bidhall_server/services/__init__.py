"""The use cases behind the REST routes and the pages. Each checks permissions and returns schemas."""
