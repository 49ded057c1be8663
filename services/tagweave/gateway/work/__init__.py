"""Operations: what runs them, and each kind of work."""
