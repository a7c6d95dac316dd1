# The source `default` is ./skills, then the library that `skillbelt push` writes to.
# sources:
#   team: { url: https://skills.example.com, stale: 1h }

agents:
  assistant:
    skills:
      # names: [commit-messages] # omitted: every skill
      eager: [] # skills to put in the prompt whole; the model loads the others when it needs them
      budget: 4000 # tokens, for the prompt block and the tools together
