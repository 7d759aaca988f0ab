"""Questions put to a posterior or a network: effects, next tests and hidden nodes."""
