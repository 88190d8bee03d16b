"""What the matchers compare: shots, their templates, and everyone's templates in memory."""
