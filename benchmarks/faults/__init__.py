"""A random workload on a real control plane, recorded by a real `limbo serve` while things break."""
