should_trigger:
  - Can I get a refund?
  - I'd like to return my order
  - turns:
      - How much is the gooseneck kettle?
      - I bought one last week and want my money back
should_not_trigger:
  - Which kettle is the cheapest to buy?
  - Good morning!
