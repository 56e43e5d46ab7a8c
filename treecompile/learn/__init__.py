"""One grower. `cart`, `c45` and `sdr` are recipes over its options."""
