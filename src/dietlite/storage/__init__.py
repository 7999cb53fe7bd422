"""What dietlite stores: the saved model, a run's folder, and the migrations of earlier formats."""
