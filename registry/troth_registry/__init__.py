"""The directory service: it lists signed peer records and holds no scores."""
