"""Getting people into the gallery: from photos, from folders and at the camera."""
