"""How observations follow from the latent function, whatever the method of inference."""
