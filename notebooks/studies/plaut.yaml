# The paper's scale: 22 large models on 12,000 questions, from the grades of Plaut et al.
# They are downloaded once (17 MB), or read from the folder that PLAUT= or TWENTYQ_PLAUT names.
study: plaut
format: 1
source: plaut
repeats: 2000
seed: 0
