-- Oracle's dictionary views, over H2's. In Oracle mode, H2 makes a date a timestamp(0) and a plain number a decfloat.
create schema shop;
create table nls_database_parameters as select 'NLS_CHARACTERSET' parameter, cast('AL32UTF8' as varchar2(30)) "VALUE";
create view all_tables as select table_schema owner, table_name from information_schema.tables;
create view all_tab_columns as select table_schema owner, table_name, column_name, ordinal_position column_id,
  case data_type
    when 'NUMERIC' then 'NUMBER' when 'DECFLOAT' then 'NUMBER'
    when 'REAL' then 'BINARY_FLOAT' when 'DOUBLE PRECISION' then 'BINARY_DOUBLE'
    when 'CHARACTER VARYING' then 'VARCHAR2' when 'CHARACTER' then 'CHAR' when 'CHARACTER LARGE OBJECT' then 'CLOB'
    when 'BINARY VARYING' then 'RAW' when 'BINARY LARGE OBJECT' then 'BLOB'
    when 'TIMESTAMP' then case datetime_precision when 0 then 'DATE' else 'TIMESTAMP(' || datetime_precision || ')' end
    when 'TIMESTAMP WITH TIME ZONE' then 'TIMESTAMP(' || datetime_precision || ') WITH TIME ZONE'
    else data_type end data_type,
  character_maximum_length data_length, character_maximum_length char_length, 'C' char_used,
  case data_type when 'NUMERIC' then numeric_precision end data_precision,
  case data_type when 'NUMERIC' then numeric_scale end data_scale,
  left(is_nullable, 1) nullable, length(column_default) default_length, remarks "COLLATION"
  from information_schema.columns;
create view all_indexes as select index_schema owner, index_name, table_schema table_owner, table_name, 'VALID' status,
  case index_type_name when 'INDEX' then 'NONUNIQUE' else 'UNIQUE' end uniqueness from information_schema.indexes;
create view all_ind_columns as select index_schema index_owner, index_name, table_name, column_name
  from information_schema.index_columns
