should_trigger:
  - What does the gooseneck kettle cost?
  - Which sizes do you have in stock?
should_not_trigger:
  - Can I get a refund?
