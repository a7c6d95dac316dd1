should_trigger:
  - I will take legal action if this isn't fixed
  - It gave off sparks, and I want to report a safety problem
