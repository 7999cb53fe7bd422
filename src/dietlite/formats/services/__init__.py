"""The exports of cloud services and of other NLU libraries."""
