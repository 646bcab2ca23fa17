// Lets purecap code be preprocessed by a compiler that knows nothing of CHERI.
