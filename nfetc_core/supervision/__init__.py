"""Training labels that no person made: from a knowledge base, definitions, head words and a teacher model."""
