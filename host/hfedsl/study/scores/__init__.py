"""From recordings and a trained model to figures."""
