"""Other peers and the registry: identity, the exchange of recommendations, and discovery."""
