"""The SQL words that the hub knows."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.upper().split())


PURE = _words(
    """count sum avg min max total median mode stddev stddev_pop stddev_samp variance var_pop
    var_samp corr percentile_cont percentile_disc bool_and bool_or every any_value array_agg
    string_agg group_concat listagg grouping row_number rank dense_rank percent_rank cume_dist ntile
    lag lead first_value last_value nth_value coalesce nullif ifnull isnull nvl if iif greatest
    least cast try_cast convert typeof abs ceil ceiling floor round trunc mod power pow sqrt exp ln
    log log10 sign pi random rand lower upper initcap length len char_length octet_length trim ltrim
    rtrim btrim substr substring left right concat concat_ws replace reverse lpad rpad position
    strpos instr locate charindex split_part starts_with format printf ascii chr hex encode decode
    md5 sha1 sha256 regexp_replace regexp_match regexp_matches regexp_like now date time datetime
    timestamp current_timestamp current_date curdate getdate strftime julianday unixepoch extract
    date_trunc date_part date_format date_add date_sub dateadd datediff datepart timestampdiff age
    year month day hour minute week to_char to_date to_timestamp to_number from_unixtime
    unix_timestamp json json_extract json_value json_object json_array json_agg jsonb_agg to_json
    to_jsonb row_to_json json_build_object jsonb_build_object json_each jsonb_each jsonb_set
    json_array_length jsonb_array_length json_array_elements jsonb_array_elements array_length
    cardinality array_to_string string_to_array unnest generate_series to_tsvector to_tsquery
    plainto_tsquery ts_rank gen_random_uuid uuid version database current_database current_schema
    pg_size_pretty pg_relation_size pg_total_relation_size pg_database_size pg_typeof
    pragma_table_info sqlite_version json_group_array json_group_object json_type json_valid"""
)
# Keywords and types that a parenthesis may follow.
SYNTAX = _words(
    """select from join on using where and or not in exists any all some as values over filter group
    by having when then else case between like ilike is distinct union intersect except limit offset
    top lateral array row rollup cube sets set conflict returning key unique check default identity
    include materialized char varchar nvarchar varchar2 character varying decimal numeric number
    int integer bigint smallint tinyint float double binary varbinary bit enum timestamptz"""
)
# SQL Server needs no semicolon, so to it `SELECT 1 DELETE FROM t` is two statements.
NO_ALIAS = _words(
    """insert update delete merge drop truncate alter create grant revoke deny exec execute shutdown
    kill commit rollback begin checkpoint reconfigure revert setuser dbcc backup restore waitfor"""
)
QUERIES = _words("select with values insert update delete merge replace from (")
SCHEMA_CHANGES = _words("create drop alter truncate")
OTHERS = _words(
    """grant revoke deny begin start commit end rollback savepoint release set reset use lock unlock
    vacuum analyze reindex cluster refresh comment rename optimize repair flush kill shutdown attach
    detach copy load install import export call do exec execute prepare deallocate declare fetch
    close listen notify discard checkpoint backup restore upsert pragma"""
)
OBJECTS = _words(
    """table view index schema database sequence function procedure trigger type role user extension
    policy rule event server system"""
)
PLAIN_OBJECTS = _words("table view index schema database sequence")
REACHES_OUT = _words("external foreign virtual")
PRAGMA_QUERIES = _words(
    """table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list
    foreign_key_check database_list integrity_check quick_check compile_options"""
)
PRAGMA_SETTINGS = _words("user_version journal_mode foreign_keys page_count page_size encoding")
