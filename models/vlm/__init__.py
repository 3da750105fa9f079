"""SmolVLM2 (Marafioti et al. 2025) with a syntax adapter: tensors in, tensors out."""
