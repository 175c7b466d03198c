code: medomni.perception.encoders.note_search:encode
families:
  clinical-free-text:
modality: text
summary: The sentences in the text of events.csv that are nearest in meaning to a query.
authors: MedOmni contributors
intended_use: Finding what a long record says about one topic, even in other words than the query's.
limits:
  - Similarity is about the topic, not its truth. "No chest pain" is near to "chest pain", so read the passage.
  - The default model was trained on general English, and knows few clinical abbreviations.
  - It always gives the nearest passages, even when none is near.
  - Another model must be an ONNX export that is meant for mean pooling and needs no query prefix.
outputs: {kind: text, scale: score}
options:
  query: {type: text, default: "diagnosis, assessment and plan", description: What to look for.}
  hours: {type: number, min: 0, description: Only this many hours before the prediction time.}
  top: {type: integer, default: 5, min: 1, max: 50, description: How many passages.}
license: Apache-2.0; the model's own licence also applies.
source: {url: "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2"}
weights: {uri: "hf://Xenova/all-MiniLM-L6-v2", files: [onnx/model.onnx, tokenizer.json]}
runtime: {modules: [onnxruntime, tokenizers], extra: notes, timeout_seconds: 300}
