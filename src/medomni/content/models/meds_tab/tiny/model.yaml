metadata:
  description: >-
    XGBoost on MEDS-Tab's counts and sums of the 100 commonest codes over 7 and 30 days, tuned in 20 trials.
  links:
    - https://arxiv.org/abs/2411.00200
  contacts:
    - name: MedOmni
commands:
  supervised:
    train: |-
      folders=(input_dir={dataset_dir}/data output_dir={output_dir}/meds_tab)
      features=(
        'tabularization.aggs=[code/count,value/sum]'
        'tabularization.window_sizes=[7d,30d]'
        tabularization.max_included_codes=100
      )
      meds-tab-describe "${{folders[@]}}"
      meds-tab-tabularize-time-series "${{folders[@]}}" "${{features[@]}}" input_label_dir={labels_dir}
      meds-tab-xgboost --multirun "${{folders[@]}}" "${{features[@]}}" \
        tabularization.min_code_inclusion_count=null task_name=null \
        input_label_cache_dir={labels_dir} input_tabularized_cache_dir={output_dir}/meds_tab/tabularize \
        output_model_dir={output_dir}/results \
        hydra.sweeper.n_trials=20 hydra.sweeper.n_jobs=1 hydra.sweeper.sampler.seed={seed}
      # MEDS-Tab exits with 0 even when its last step fails.
      ls {output_dir}/results/*/best_trial/held_out_predictions.parquet
    predict: |-
      cp {model_initialization_dir}/results/*/best_trial/{split}_predictions.parquet \
        {output_dir}/predictions.parquet
