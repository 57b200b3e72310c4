"""CtlGAN's encoder, decoder and discriminator."""
