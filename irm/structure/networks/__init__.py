"""Networks with parameters, and what they say of interventions."""
