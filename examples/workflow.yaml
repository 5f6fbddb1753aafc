# Four tasks for the hosted agent, of which the middle two run side by side.
# Paste this into Tasks > Workflows > New workflow. To use your own agents, change `agent_type`.
execution_mode: parallel
timeout: 3600
inputs:
  product: WisHub
  changes:
    - Workflows resume from their checkpoints
    - The inbox loads faster
workflow:
  name: Release notes
  description: Draft the notes, check and translate them, and put the two together.
  steps:
    - step_id: draft
      agent_type: hosted
      inputs:
        prompt: "Write short release notes for {{inputs.product}}. Lead with: {{inputs.changes[0]}}"
        # A reference that is the whole string keeps its type: this is a list.
        changes: "{{inputs.changes}}"
    - step_id: check
      agent_type: hosted
      timeout: 600
      inputs:
        prompt: "List whatever these notes claim that is not among the changes: {{draft.answer}}"
        changes: "{{inputs.changes}}"
    - step_id: translate
      agent_type: hosted
      priority: low
      inputs:
        prompt: "Translate into Chinese: {{draft.answer}}"
    - step_id: finish
      agent_type: hosted
      inputs:
        prompt: Correct both versions as the review says, and give them one after the other.
        english: "{{draft.answer}}"
        chinese: "{{translate.answer}}"
        review: "{{check.answer}}"
