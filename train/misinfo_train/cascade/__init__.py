"""`cascade`: a linear first stage, distilled from a model on unlabelled posts."""
