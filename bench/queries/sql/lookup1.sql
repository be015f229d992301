SELECT name, since FROM Developer WHERE id = $developer
