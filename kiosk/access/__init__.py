"""Who may enter, when and how: rules, the trusted clock, PINs and cards."""
