sources:
  default: ./skills # relative to this file

agents:
  support:
    model: gpt-4o-mini # keys beside `skills` are yours
    skills:
      eager: [tone-rules, escalation-matrix] # small, and needed on every turn
      budget: 1000

  support-lazy:
    skills: { budget: 1000 } # the same skills, each loaded when the model asks

  greeter:
    skills: [tone-rules] # the short form: all lazy
