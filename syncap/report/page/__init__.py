"""The page's templates, style and script. A package, so that a wheel holds them."""
